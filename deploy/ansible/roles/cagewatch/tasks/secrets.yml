- name: Make the daemon's keys, whose secret one never leaves the host
  ansible.builtin.command:
    argv: ["{{ cagewatch_venv }}/bin/cagewatch", keys, "{{ cagewatch_config_dir }}/daemon"]
    creates: "{{ cagewatch_config_dir }}/daemon.key_secret"
  register: cagewatch_keys

- name: Let the daemon read its secret key
  ansible.builtin.file:
    path: "{{ cagewatch_config_dir }}/daemon.key_secret"
    group: "{{ cagewatch_group }}"
    owner: "{{ cagewatch_user }}"
    mode: "0400"  # Not for the group, which is that of the people who read the data.

- name: Admit the clients
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ cagewatch_config_dir }}/allowed/"
    mode: "0644"
  loop: "{{ cagewatch_client_keys }}"
  register: cagewatch_admitted

- name: Store the passwords
  ansible.builtin.copy:
    content: "{{ cagewatch_passwords[item] }}"
    dest: "{{ cagewatch_config_dir }}/passwords/{{ item }}"
    mode: "0600"
  loop: "{{ cagewatch_passwords.keys() | list }}"
  no_log: true

- name: Find all clients and passwords
  ansible.builtin.find:
    paths: ["{{ cagewatch_config_dir }}/allowed", "{{ cagewatch_config_dir }}/passwords"]
  register: cagewatch_found

- name: Remove those that are not listed
  ansible.builtin.file: {path: "{{ item }}", state: absent}
  loop: >-
    {{ cagewatch_found.files | map(attribute="path")
       | reject("search", "/allowed/(%s)$" % (cagewatch_client_keys | map("basename") | map("regex_escape") | join("|")))
       | reject("search", "/passwords/(%s)$" % (cagewatch_passwords | map("regex_escape") | join("|"))) | list }}
  register: cagewatch_strays
