- name: Copy the files that the config names
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ cagewatch_config_dir }}/"
    group: "{{ cagewatch_group }}"
    mode: "0640"
  loop: "{{ cagewatch_files }}"
  register: cagewatch_copied

# Not `cagewatch check`, which needs the passwords, and fails on a camera that the daemon holds or that is off.
- name: Write the config, unless it has a mistake
  ansible.builtin.template:
    src: cagewatch.toml.j2
    dest: "{{ cagewatch_config_dir }}/cagewatch.toml"
    group: "{{ cagewatch_group }}"
    mode: "0640"
    backup: true
    validate: >-
      {{ cagewatch_venv }}/bin/python -c "import pathlib, sys, cagewatch.config as config;
      sys.tracebacklimit = 0; config.load_config(pathlib.Path(sys.argv[1]))" %s
  register: cagewatch_toml

- name: Write the unit
  ansible.builtin.template:
    src: cagewatch.service.j2
    dest: "{{ cagewatch_unit_dir }}/cagewatch.service"
    mode: "0644"
  register: cagewatch_unit

- name: Start, restart or reload the daemon, as needed
  ansible.builtin.systemd_service:
    name: cagewatch
    enabled: true
    daemon_reload: "{{ cagewatch_restart }}"
    state: "{{ 'restarted' if cagewatch_restart else 'reloaded' if cagewatch_reload else 'started' }}"

- name: Note what it runs with
  ansible.builtin.copy:
    content: "{{ cagewatch_wanted | to_nice_json }}"
    dest: "{{ cagewatch_applied_file }}"
    mode: "0600"
  when: cagewatch_wanted != cagewatch_applied
