# For nodes that run with: tend run --metrics :9740
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: tend
    static_configs:
      - targets: ["localhost:9740"]
