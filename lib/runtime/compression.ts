/** Below this size, handing work to zlib's threads costs more than it saves. */
export const THREAD_WORTHY_BYTES = 256 * 1024;
