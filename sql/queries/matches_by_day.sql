-- Matches by day, on a matching engine, which reports each to both sides.
select date, count(*)/2 as "# matches"
from messages
where date between date('2022-09-04') and date('2022-09-10')
and type = 'OrderTradeReportEvent'
group by date
order by date
