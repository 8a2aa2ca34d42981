cagewatch_deploy: "{{ role_path }}/../../.."
cagewatch_section: >-
  {{ {
    "publish": "tcp://%s:%d" % (cagewatch_address, cagewatch_port | int),
    "previews": "tcp://%s:%d" % (cagewatch_address, cagewatch_port | int + 2),
    "metrics": cagewatch_metrics,
    "data_dir": cagewatch_data_dir,
    "secret_key": "daemon.key_secret",
    "allowed_keys": "allowed",
  } | combine(cagewatch_daemon) }}

# What the daemon runs with is noted on the host once it does. Handlers would forget a restart that was due
# if the run broke off before it.
cagewatch_applied_file: "{{ cagewatch_config_dir }}/applied.json"
cagewatch_applied: "{{ cagewatch_noted.content | default('e30=') | b64decode | from_json }}"
cagewatch_software: "{{ [cagewatch_package.results | map(attribute='checksum'), cagewatch_extras] | to_json | checksum }}"
cagewatch_wanted:
  software: "{{ cagewatch_software }}"
  at_start: >-
    {{ [
      cagewatch_unit.checksum,
      cagewatch_section | dict2items | rejectattr("key", "eq", "min_free_gb"),
      cagewatch_passwords,
    ] | to_json(sort_keys=true, vault_to_text=true) | checksum }}
  at_reload: "{{ [cagewatch_toml.checksum] + cagewatch_copied.results | map(attribute='checksum') }}"
  clients: "{{ cagewatch_admitted.results | map(attribute='checksum') | sort }}"

# A new client needs neither, but only a restart ends the connection of one that was shut out.
cagewatch_restart: >-
  {{ cagewatch_installed is changed or cagewatch_unit is changed or cagewatch_keys is changed
     or cagewatch_strays is changed
     or cagewatch_wanted.at_start != cagewatch_applied.at_start | default("")
     or cagewatch_applied.clients | difference(cagewatch_wanted.clients) | length > 0 }}
cagewatch_reload: "{{ cagewatch_toml is changed or cagewatch_wanted.at_reload != cagewatch_applied.at_reload }}"
