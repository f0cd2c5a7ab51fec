-- What each source traded in each symbol on each UTC day, net of busts and corrections, without legs.
SELECT date, SourceId, Symbol,
  count(*) AS Trades,
  sum(TradeQuantity) AS Volume,
  sum(CAST(TradePrice AS double) * CAST(TradeQuantity AS double)) AS Turnover
FROM trades
WHERE NOT IsLeg
GROUP BY date, SourceId, Symbol
