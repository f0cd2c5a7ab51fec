-- Each fill once, as last corrected and without those that were busted. Legs are marked.
WITH events AS (
  SELECT *,
    max(CASE WHEN Sequence = OpenSequence THEN Symbol END) OVER whole_order AS orderSymbol,
    max(CASE WHEN Sequence = OpenSequence THEN Side END) OVER whole_order AS orderSide,
    max(CASE WHEN Sequence = OpenSequence THEN Account END) OVER whole_order AS orderAccount,
    max(CASE WHEN Sequence = OpenSequence THEN TraderId END) OVER whole_order AS orderTraderId,
    -- A leg may share its EventId with the fill of the whole contract, and an amendment with the fill that it names.
    row_number() OVER (
      PARTITION BY term, OwnerId, OrderKey, EventId, Type, CASE WHEN IsLeg THEN Symbol END ORDER BY Sequence
    ) AS nth
  FROM order_messages
  WHERE Type LIKE 'OrderTrade%' OR Sequence = OpenSequence
  WINDOW whole_order AS (PARTITION BY term, OwnerId, OrderKey)
),
links AS (
  SELECT term, date, hour, Type, Sequence, Timestamp, OwnerId, SourceId, OrderId, OpenSequence, EventId, ExchangeId,
    TradePrice, TradeQuantity, Commission, CommissionCurrency, AggressorSide, IsLeg,
    coalesce(Account, orderAccount) AS Account,
    coalesce(TraderId, orderTraderId) AS TraderId,
    coalesce(Symbol, orderSymbol) AS Symbol,
    coalesce(Side, CASE WHEN NOT IsLeg THEN orderSide END) AS Side,
    coalesce(OwnerId, '') || ' ' || coalesce(OrderKey, '') AS scope,
    coalesce('id ' || CASE WHEN Type = 'OrderTradeReportEvent' OR EventId <> ReferenceEventId THEN EventId END,
      CAST(Sequence AS varchar)) AS node,
    CASE WHEN Type <> 'OrderTradeReportEvent' THEN 'id ' || ReferenceEventId END AS parent
  FROM events
  WHERE Type LIKE 'OrderTrade%' AND (nth = 1 OR EventId IS NULL OR EventId = ReferenceEventId)
),
amended AS (
  SELECT *,
    count(CASE WHEN Type = 'OrderTradeCancelEvent' THEN 1 END) OVER fill > 0 AS isBusted,
    count(CASE WHEN Type = 'OrderTradeCorrectEvent' THEN 1 END) OVER fill > 0 AS IsCorrected,
    -- A correction leaves alone what it does not mention.
    max_by(TradePrice, CASE WHEN Type = 'OrderTradeCorrectEvent' AND TradePrice IS NOT NULL THEN Sequence END)
      OVER fill AS newPrice,
    max_by(TradeQuantity, CASE WHEN Type = 'OrderTradeCorrectEvent' AND TradeQuantity IS NOT NULL THEN Sequence END)
      OVER fill AS newQuantity,
    max_by(Commission, CASE WHEN Type = 'OrderTradeCorrectEvent' AND Commission IS NOT NULL THEN Sequence END)
      OVER fill AS newCommission
  FROM with_roots(links, 32) AS chains
  WINDOW fill AS (PARTITION BY term, scope, root)
)
SELECT term, date, hour, Sequence, Timestamp, OwnerId AS SourceId, SourceId AS DestinationId, OrderId, OpenSequence,
  EventId, Symbol, Side, ExchangeId, Account, TraderId,
  coalesce(newPrice, TradePrice) AS TradePrice,
  coalesce(newQuantity, TradeQuantity) AS TradeQuantity,
  coalesce(newCommission, Commission) AS Commission,
  CommissionCurrency, AggressorSide, IsLeg, IsCorrected
FROM amended
WHERE Type = 'OrderTradeReportEvent' AND NOT isBusted
