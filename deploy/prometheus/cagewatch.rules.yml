# After a change:  promtool test rules cagewatch.rules.test.yml

groups:
  - name: cagewatch
    rules:
      - alert: CagewatchDaemonGone
        expr: up{job="cagewatch"} == 0 or absent(up{job="cagewatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: cagewatch is down or cut off, so its cages may not be tracked"
          action: "Check the network, and run `systemctl status cagewatch` there."

      # Also for a camera that is up only now and then, and for one that is up but whose frames are not tracked.
      - alert: CagewatchCameraDown
        expr: >-
          avg_over_time(cagewatch_camera_up[2m]) < 0.5 and cagewatch_camera_up
          or cagewatch_frame_age_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Camera {{ $labels.camera }} gives no pictures"
          action: "`cagewatch status` gives the reason."

      - alert: CagewatchPictureFrozen
        expr: cagewatch_camera_frozen == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Camera {{ $labels.camera }} repeats one picture"
          action: "Compare its picture with the cage, and restart the camera."

      # Animals sleep in shelters for hours. Lower this where a cage has none.
      - alert: CagewatchAnimalUnseen
        expr: cagewatch_animal_unseen_seconds > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Animal {{ $labels.animal }} of {{ $labels.arena }} has not been seen for 4 hours"
          action: "Look into the cage."

      - alert: CagewatchActivityLow
        expr: cagewatch_welfare_low == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Animal {{ $labels.animal }} of {{ $labels.arena }} is far less active than usual"
          action: "Look into the cage."

      # Also for an output that is up only now and then.
      - alert: CagewatchOutputDown
        expr: avg_over_time(cagewatch_output_up[2m]) < 0.5 and cagewatch_output_up
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Output {{ $labels.output }} is down, so its triggers send nothing"
          action: "`cagewatch status` gives the reason."

      - alert: CagewatchDroppingFrames
        expr: >-
          rate(cagewatch_dropped_frames_total[5m])
          / (rate(cagewatch_dropped_frames_total[5m]) + rate(cagewatch_frames_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Over 5% of the frames of camera {{ $labels.camera }} are not tracked"
          action: "Lower the size or rate of the pictures, or free a core."

      - alert: CagewatchRestarting
        expr: increase(cagewatch_restarts_total[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The {{ $labels.part }} of camera {{ $labels.camera }} keeps being replaced"
          action: "`journalctl -u cagewatch` gives the reason."

      # At twice the floor, so that there is time to act before video stops; at 1 GB whatever the floor.
      - alert: CagewatchDiskLow
        expr: cagewatch_disk_free_bytes < clamp_min(2 * cagewatch_disk_floor_bytes, 1e9)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The disk of the data directory is nearly full"
          action: "Move old video away. cagewatch deletes nothing."

      - alert: CagewatchVideoStopped
        expr: cagewatch_video_stopped == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The video of camera {{ $labels.camera }} is not being recorded"
          action: "`cagewatch status` gives the reason."

      - alert: CagewatchStoreFailing
        expr: increase(cagewatch_store_errors_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Tracks cannot be written to the data directory"
          action: "Free or mend the disk at once."

      - alert: CagewatchConfigRefused
        expr: cagewatch_config_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The config file was refused, so the next start may fail"
          action: "Mend what `cagewatch check` lists, and reload."
