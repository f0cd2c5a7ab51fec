-- The order types that each source uses on KRAKEN.
select distinct SourceId, OrderType
from orders
where ExchangeId = 'KRAKEN'
