-- Orders with a fill, by day and source, over three days.
select date, sourceId, count(*) as "# filled orders"
from orders
where date between date('2022-11-07') and date('2022-11-09')
and CumulativeQuantity > 0
group by date, sourceId
order by date
