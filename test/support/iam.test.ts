import { expect, it } from 'vitest';
import { isAllowed } from './iam.js';

const read = { Effect: 'Allow', Action: ['s3:GetObject'], Resource: 'arn:aws:s3:::a.b/staging/*' };
const request = { action: 's3:GetObject', resource: 'arn:aws:s3:::a.b/staging/1/2' };

it('allows only what a statement names, and lets a denial win', () => {
  expect(isAllowed([read], request)).toBe(true);
  expect(isAllowed([], request)).toBe(false);
  expect(isAllowed([read], { ...request, action: 's3:GetObjectAcl' })).toBe(false);
  expect(isAllowed([read], { ...request, resource: 'arn:aws:s3:::a.b/loaders/1' })).toBe(false);
  expect(isAllowed([read], { ...request, resource: 'arn:aws:s3:::a-b/staging/1' })).toBe(false);
  expect(isAllowed([read, { ...read, Effect: 'Deny' }], request)).toBe(false);
});

it('refuses to judge a statement with a condition', () => {
  expect(() => isAllowed([{ ...read, Condition: {} }], request)).toThrow(/Condition/);
});
