-- How many orders have a fill.
select count(*) as "# filled orders"
from orders
where CumulativeQuantity > 0
