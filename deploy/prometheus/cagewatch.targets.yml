# The daemons to scrape. Prometheus takes up a change by itself. For racks, list each under its name:
#
# - targets: ["rack1.example:9556"]
#   labels: {instance: rack1}

- targets: ["127.0.0.1:9556"]
