-- Every message with the order that it belongs to, followed across replaces.
WITH owned AS (
  SELECT *, CASE WHEN Type LIKE '%Request' THEN SourceId ELSE DestinationId END AS OwnerId
  FROM messages
),
judged AS (
  SELECT *,
    count(CASE WHEN Type IN ('OrderNewRequest', 'OrderReplaceRequest', 'OrderReplaceEvent') THEN 1 END)
      OVER (PARTITION BY term, OwnerId, OrderId ORDER BY Sequence ROWS UNBOUNDED PRECEDING) > 1 AS isIdReused,
    -- A reject with a live status refuses the request before it, and leaves the order that holds the id alone.
    min(CASE WHEN Type = 'OrderRejectEvent'
        AND OrderStatus NOT IN ('COMPLETELY_FILLED', 'CANCELED', 'REJECTED', 'EXPIRED') THEN Sequence END) OVER later
      = min(CASE WHEN Type IN ('OrderNewRequest', 'OrderRejectEvent') THEN Sequence END) OVER later AS isRefused
  FROM owned
  WINDOW later AS (
    PARTITION BY term, OwnerId, OrderId ORDER BY Sequence DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
  )
),
-- An id can be used again once its order has closed, so it stands for the message that last claimed it.
marked AS (
  SELECT *,
    CASE Type
      WHEN 'OrderNewRequest' THEN OrderId IS NOT NULL AND NOT (isIdReused AND coalesce(isRefused, false))
      WHEN 'OrderReplaceRequest' THEN OriginalOrderId IS NOT NULL AND NOT isIdReused
      WHEN 'OrderReplaceEvent' THEN OriginalOrderId IS NOT NULL
      ELSE false
    END AS isClaim
  FROM judged
),
-- A replace is listed twice: as a claim on its new id, and as a question about the id that it follows.
claims AS (
  SELECT term, OwnerId, Sequence, Type, isQuestion,
    CASE WHEN isQuestion THEN coalesce(NULLIF(CorrelationOrderId, OrderId), OriginalOrderId) ELSE OrderId END AS id
  FROM marked CROSS JOIN UNNEST(ARRAY[false, true]) AS roles (isQuestion)
  WHERE isClaim
),
links AS (
  SELECT term, OwnerId AS scope, CAST(Sequence AS varchar) AS node,
    CASE WHEN Type <> 'OrderNewRequest' THEN coalesce(CAST(claim AS varchar), 'id ' || id) END AS parent
  FROM (
    SELECT *,
      max(CASE WHEN NOT isQuestion THEN Sequence END)
        OVER (PARTITION BY term, OwnerId, id ORDER BY Sequence, isQuestion DESC ROWS UNBOUNDED PRECEDING) AS claim
    FROM claims
  ) AS answered
  WHERE isQuestion
),
placed AS (
  SELECT *,
    max(CASE WHEN isClaim THEN Sequence END) OVER (
      PARTITION BY term, OwnerId,
        CASE WHEN Type LIKE '%Replace%' AND NOT isClaim THEN coalesce(OriginalOrderId, OrderId) ELSE OrderId END
      ORDER BY Sequence ROWS UNBOUNDED PRECEDING
    ) AS claim
  FROM marked
),
keyed AS (
  SELECT placed.*,
    coalesce(chains.root, 'id ' || coalesce(CorrelationOrderId, OrderId)) AS OrderKey,
    TRY_CAST(chains.root AS bigint) AS OpenSequence
  FROM placed
  LEFT JOIN with_roots(links, 1024) AS chains
    ON chains.term = placed.term AND chains.node = CAST(placed.claim AS varchar)
)
SELECT *,
  Type LIKE 'OrderTrade%' AND coalesce(
    MultiLegReportingType = 'INDIVIDUAL_LEG_SECURITY'
      OR Symbol <> max(CASE WHEN Sequence = OpenSequence AND InstrumentType = 'SYNTHETIC' THEN Symbol END)
        OVER (PARTITION BY term, OwnerId, OrderKey),
    false
  ) AS IsLeg
FROM keyed
