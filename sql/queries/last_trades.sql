-- The 100 newest trade reports.
select *
from messages
where Type ='OrderTradeReportEvent'
order by timestamp desc
limit 100
