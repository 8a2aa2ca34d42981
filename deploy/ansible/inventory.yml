# An example. docs/racks.md says how to use it, and roles/cagewatch/defaults/main.yml lists the variables.

racks:
  hosts:
    rack1: {ansible_host: rack1.example}
    rack2: {ansible_host: rack2.example}
  vars:
    ansible_become: true
    ansible_pipelining: true
    cagewatch_wheel: "{{ inventory_dir }}/cagewatch-0.1.0-py3-none-any.whl"
    cagewatch_config: "{{ inventory_dir }}/racks/{{ inventory_hostname }}.toml"
    cagewatch_client_keys: ["{{ inventory_dir }}/office/office.key"]
    # Metrics have no keys. Open this port in the firewall to Prometheus alone.
    cagewatch_metrics: 0.0.0.0:9556
