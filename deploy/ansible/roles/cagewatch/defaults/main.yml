# These two have no default. Like all files to copy, they are on the machine that runs Ansible.
#   cagewatch_wheel   what `pip wheel --no-deps .` makes
#   cagewatch_config  the rack's TOML file, without [daemon]

cagewatch_pins: "{{ role_path }}/../../../../requirements.txt"
cagewatch_extras: []  # Such as outputs.
cagewatch_client_keys: []  # The public key files of the clients to admit. Any other is shut out.
cagewatch_files: []  # Copied beside the config, such as models.
cagewatch_passwords: {}  # By name: `cam1` is ${password_cam1} in the config. Keep them in Ansible Vault.
cagewatch_serial: false  # Whether the service may open USB serial ports.

cagewatch_address: 0.0.0.0
cagewatch_port: 5556  # Replay and previews take the next two.
cagewatch_metrics: 127.0.0.1:9556
cagewatch_daemon: {}  # More keys for [daemon], such as workers and min_free_gb.

cagewatch_user: cagewatch
cagewatch_group: cagewatch
cagewatch_make_user: true
cagewatch_python: python3  # 3.11 or newer, with its venv module.
cagewatch_prefix: ""
cagewatch_venv: "{{ cagewatch_prefix }}/opt/cagewatch"
cagewatch_config_dir: "{{ cagewatch_prefix }}/etc/cagewatch"
cagewatch_data_dir: "{{ cagewatch_prefix }}/var/lib/cagewatch"
cagewatch_unit_dir: "{{ cagewatch_prefix }}/etc/systemd/system"
cagewatch_bin_dir: "{{ cagewatch_prefix }}/usr/local/bin"
