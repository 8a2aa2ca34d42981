- name: Make the group
  ansible.builtin.group: {name: "{{ cagewatch_group }}", system: true}
  when: cagewatch_make_user

- name: Make the user
  ansible.builtin.user:
    name: "{{ cagewatch_user }}"
    group: "{{ cagewatch_group }}"
    system: true
    home: "{{ cagewatch_data_dir }}"
    create_home: false
    shell: /usr/sbin/nologin
  when: cagewatch_make_user

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner | default(omit) }}"
    group: "{{ cagewatch_group }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: "{{ cagewatch_config_dir }}", mode: "0750"}
    - {path: "{{ cagewatch_config_dir }}/allowed", mode: "0750"}
    - {path: "{{ cagewatch_config_dir }}/passwords", mode: "0700"}
    - {path: "{{ cagewatch_data_dir }}", mode: "0750", owner: "{{ cagewatch_user }}"}

- name: Read what the daemon runs with
  ansible.builtin.slurp: {src: "{{ cagewatch_applied_file }}"}
  register: cagewatch_noted
  failed_when: false

- ansible.builtin.import_tasks: software.yml
- ansible.builtin.import_tasks: secrets.yml
- ansible.builtin.import_tasks: service.yml
