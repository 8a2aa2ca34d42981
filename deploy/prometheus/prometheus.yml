# A whole config for a Prometheus that has no other work. To one that you have, add the rule file and the job.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - cagewatch.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: cagewatch  # The rules and the dashboard go by this name.
    file_sd_configs:
      - files: [cagewatch.targets.yml]
