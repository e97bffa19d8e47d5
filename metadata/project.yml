# A small garden shop. Each night its customers and products arrive whole, and its order lines as an increment.
project: shop

parameters:
  landing: /Volumes/shop/raw/landing
local:
  parameters: {landing: examples/shop/landing}

workflows:
  nightly:
    schedule: {cron: "0 0 2 * * ?", time_zone: Europe/Berlin}
    notify:
      failure: {email: [data-team@example.com]}
