-- One day's trade reports in one term, read from that partition alone.
SELECT Timestamp, OrderId, Symbol, Side, TradePrice, TradeQuantity
FROM messages
WHERE Term = 1672826718396
  AND Timestamp >= TIMESTAMP '2026-09-01 00:00:00 UTC'
  AND Timestamp <  TIMESTAMP '2026-09-02 00:00:00 UTC'
  AND Type = 'OrderTradeReportEvent'
