-- How much BTC/USD was bought.
select sum(CumulativeQuantity)
from orders
where side = 'BUY' and symbol='BTC/USD'
