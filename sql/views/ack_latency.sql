-- For each acknowledged order, the time from its request to its ack, or to a fill that came first.
WITH steps AS (
  SELECT term, date, Type, Sequence, Timestamp, SourceId, DestinationId, OrderId, Symbol,
    lead(Type) OVER same_id AS AckType,
    lead(Timestamp) OVER same_id AS AckTime,
    lead(SourceId) OVER same_id AS ackSource
  FROM messages
  -- The events that end an order stay in the list, so that a fill after them does not pass for the ack.
  WHERE Type IN ('OrderNewRequest', 'OrderNewEvent', 'OrderTradeReportEvent', 'OrderRejectEvent', 'OrderCancelEvent')
  WINDOW same_id AS (
    PARTITION BY term, CASE WHEN Type = 'OrderNewRequest' THEN SourceId ELSE DestinationId END, OrderId
    ORDER BY Sequence
  )
)
SELECT term, date, Sequence AS OpenSequence, SourceId, coalesce(DestinationId, ackSource) AS DestinationId, OrderId,
  Symbol, Timestamp AS OpenTime, AckTime, AckType,
  date_diff('millisecond', Timestamp, AckTime) AS LatencyMs
FROM steps
WHERE Type = 'OrderNewRequest' AND AckType IN ('OrderNewEvent', 'OrderTradeReportEvent')
