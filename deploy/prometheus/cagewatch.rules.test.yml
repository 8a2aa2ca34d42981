# Each rule fires for its fault, and not for a hiccup. A sample stands for a minute.

rule_files: [cagewatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: a daemon that is gone, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="cagewatch"}', values: "1 0 1 1 0 0"}
    promql_expr_test:
      - {expr: &firing 'count without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="CagewatchDaemonGone", job="cagewatch"}', value: 1}]

  - name: a daemon that Prometheus does not scrape
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="CagewatchDaemonGone", job="cagewatch"}', value: 1}]

  - name: a camera that is down, flaps or hangs, but not one that redials or was removed
    interval: 1m
    input_series:
      - &alive {series: 'up{job="cagewatch"}', values: "1x300"}
      - {series: 'cagewatch_camera_up{camera="dead"}', values: "0x5"}
      - {series: 'cagewatch_frame_age_seconds{camera="dead"}', values: "0+60x5"}
      - {series: 'cagewatch_camera_up{camera="flaps"}', values: "0 0 1 0 0 1"}
      - {series: 'cagewatch_camera_up{camera="hangs"}', values: "1x5"}
      - {series: 'cagewatch_frame_age_seconds{camera="hangs"}', values: "0+60x5"}
      - {series: 'cagewatch_camera_up{camera="redials"}', values: "1 1 1 1 0 1"}
      - {series: 'cagewatch_camera_up{camera="removed"}', values: "0 0 0 0 0 stale"}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="CagewatchCameraDown", camera="dead"}', value: 1}
          - {labels: '{alertname="CagewatchCameraDown", camera="flaps"}', value: 1}
          - {labels: '{alertname="CagewatchCameraDown", camera="hangs"}', value: 1}

  - name: a frozen picture, but not a short one
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_camera_frozen{camera="stuck"}', values: "1x6"}
      - {series: 'cagewatch_camera_frozen{camera="brief"}', values: "0x3 1x2"}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="CagewatchPictureFrozen", camera="stuck"}', value: 1}]

  - name: an animal that is unseen for over four hours, but not for three
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_animal_unseen_seconds{instance="rack1", arena="cage1", animal="1"}', values: "0x60 0+60x190"}
      - {series: 'cagewatch_animal_unseen_seconds{instance="rack2", arena="cage1", animal="1"}', values: "0+60x250"}
    alert_rule_test:
      - alertname: CagewatchAnimalUnseen
        eval_time: 241m
        exp_alerts:
          - exp_labels: {severity: warning, instance: rack2, arena: cage1, animal: "1"}
            exp_annotations:
              summary: "rack2: Animal 1 of cage1 has not been seen for 4 hours"
              action: "Look into the cage."

  - name: a tenth of the frames dropped, but not a hundredth, nor none of none
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_frames_total{camera="slow"}', values: "0+1620x15"}
      - {series: 'cagewatch_dropped_frames_total{camera="slow"}', values: "0+180x15"}
      - {series: 'cagewatch_frames_total{camera="fine"}', values: "0+1782x15"}
      - {series: 'cagewatch_dropped_frames_total{camera="fine"}', values: "0+18x15"}
      - {series: 'cagewatch_frames_total{camera="idle"}', values: "0x15"}
      - {series: 'cagewatch_dropped_frames_total{camera="idle"}', values: "0x15"}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="CagewatchDroppingFrames", camera="slow"}', value: 1}]

  - name: a process that keeps dying, but not one that died once
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_restarts_total{camera="often", part="worker"}', values: "0+1x10"}
      - {series: 'cagewatch_restarts_total{camera="once", part="capture"}', values: "0x5 1x4"}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="CagewatchRestarting", camera="often", part="worker"}', value: 1}]

  - name: a disk that nears its floor, or is nearly full and has none
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_disk_free_bytes{instance="low"}', values: "9000000000x6"}
      - {series: 'cagewatch_disk_floor_bytes{instance="low"}', values: "5000000000x6"}
      - {series: 'cagewatch_disk_free_bytes{instance="roomy"}', values: "11000000000x6"}
      - {series: 'cagewatch_disk_floor_bytes{instance="roomy"}', values: "5000000000x6"}
      - {series: 'cagewatch_disk_free_bytes{instance="no-floor"}', values: "500000000x6"}
      - {series: 'cagewatch_disk_floor_bytes{instance="no-floor"}', values: "0x6"}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="CagewatchDiskLow", instance="low"}', value: 1}
          - {labels: '{alertname="CagewatchDiskLow", instance="no-floor"}', value: 1}

  - name: video, the store and the config fail, and are mended
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_video_stopped{camera="top"}', values: "1x6 0x10"}
      - {series: "cagewatch_store_errors_total", values: "0+1x6 6x10"}
      - {series: "cagewatch_config_refused", values: "1x6 0x10"}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="CagewatchVideoStopped", camera="top"}', value: 1}
          - {labels: '{alertname="CagewatchStoreFailing"}', value: 1}
          - {labels: '{alertname="CagewatchConfigRefused"}', value: 1}
      - {expr: *firing, eval_time: 15m}

  - name: an output dies and an animal slows down, and both recover
    interval: 1m
    input_series:
      - *alive
      - {series: 'cagewatch_output_up{output="laser"}', values: "0x6 1x10"}
      - {series: 'cagewatch_output_up{output="feeder"}', values: "1x17"}
      - {series: 'cagewatch_welfare_low{arena="cage1", animal="0"}', values: "1x6 0x10"}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="CagewatchOutputDown", output="laser"}', value: 1}
          - {labels: '{alertname="CagewatchActivityLow", arena="cage1", animal="0"}', value: 1}
      - {expr: *firing, eval_time: 15m}
