-- Orders that have not closed, under their last accepted id and terms.
WITH steps AS (
  SELECT *,
    -- When a message's terms took effect. Those of a replace request do so just before the event that accepts it.
    CASE
      WHEN Sequence = OpenSequence OR Type IN ('OrderReplaceEvent', 'OrderRestateEvent') THEN 2 * Sequence
      WHEN Type = 'OrderReplaceRequest' THEN 2 * min(
        CASE WHEN Type IN ('OrderReplaceEvent', 'OrderTradeReportEvent') AND NOT IsLeg THEN Sequence END
      ) OVER (PARTITION BY term, OpenSequence, OrderId ORDER BY Sequence DESC ROWS UNBOUNDED PRECEDING) - 1
    END AS effective,
    CASE
      WHEN Type IN ('OrderCancelEvent', 'OrderDiscardRequest') THEN true
      WHEN Type = 'OrderTradeReportEvent' THEN OrderStatus = 'COMPLETELY_FILLED' AND NOT IsLeg
      WHEN Type = 'OrderRejectEvent' AND OrderStatus IS NULL THEN true
      WHEN Type IN ('OrderRejectEvent', 'OrderRestateEvent', 'OrderStatusEvent')
        THEN OrderStatus IN ('COMPLETELY_FILLED', 'CANCELED', 'REJECTED', 'EXPIRED')
    END AS isClosing,
    Type LIKE 'OrderTrade%' AND NOT IsLeg AS isFill,
    (Type LIKE 'OrderTrade%' OR Type IN ('OrderReplaceEvent', 'OrderRestateEvent', 'OrderStatusEvent'))
      AND NOT IsLeg AND CumulativeQuantity IS NOT NULL AS hasTotal
  FROM order_messages
  WHERE OpenSequence IS NOT NULL
),
unclosed AS (
  SELECT term, OpenSequence,
    min_by(Timestamp, Sequence) AS OpenTime,
    max_by(Timestamp, Sequence) AS LastTime,
    max(OwnerId) AS SourceId,
    min(CASE WHEN Sequence = OpenSequence THEN DestinationId END) AS DestinationId,
    max_by(OrderId, CASE WHEN Type <> 'OrderRestateEvent' THEN effective END) AS OrderId,
    min(CASE WHEN Sequence = OpenSequence THEN Account END) AS Account,
    min(CASE WHEN Sequence = OpenSequence THEN TraderId END) AS TraderId,
    min(CASE WHEN Sequence = OpenSequence THEN Symbol END) AS Symbol,
    min(CASE WHEN Sequence = OpenSequence THEN Side END) AS Side,
    max_by(OrderType, CASE WHEN OrderType IS NOT NULL THEN effective END) AS OrderType,
    max_by(TimeInForce, CASE WHEN TimeInForce IS NOT NULL THEN effective END) AS TimeInForce,
    max_by(LimitPrice, CASE WHEN LimitPrice IS NOT NULL THEN effective END) AS LimitPrice,
    max_by(Quantity, CASE WHEN Quantity IS NOT NULL THEN effective END) AS Quantity,
    CASE WHEN max(CASE WHEN hasTotal THEN Sequence END) >= max(CASE WHEN isFill THEN Sequence ELSE 0 END)
      THEN max_by(CumulativeQuantity, CASE WHEN hasTotal THEN Sequence END)
    END AS reportedTotal
  FROM steps
  GROUP BY term, OpenSequence
  HAVING count(CASE WHEN isClosing THEN 1 END) = 0
),
traded AS (
  SELECT term, OpenSequence, sum(TradeQuantity) AS total
  FROM trades
  WHERE NOT IsLeg
  GROUP BY term, OpenSequence
)
SELECT unclosed.*, coalesce(reportedTotal, traded.total, 0) AS CumulativeQuantity
FROM unclosed
LEFT JOIN traded ON traded.term = unclosed.term AND traded.OpenSequence = unclosed.OpenSequence
-- An order can also close with no status to show for it, by reaching its quantity. The orders table knows of those.
LEFT JOIN orders ON orders.term = unclosed.term AND orders.OpenSequence = unclosed.OpenSequence
WHERE orders.OpenSequence IS NULL
