{{ config(materialized="table") }}
SELECT row_number() OVER () AS id, *
FROM read_csv('../credit/credit_g.csv')
