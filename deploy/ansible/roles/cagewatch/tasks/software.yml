- name: Copy the wheel and the pins
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ cagewatch_venv }}/source/"
    mode: "0644"
    directory_mode: "0755"
  loop: ["{{ cagewatch_wheel }}", "{{ cagewatch_pins }}"]
  register: cagewatch_package

# Of itself pip would keep an installed wheel of the same version, whatever is in the new one.
- name: Install them
  ansible.builtin.shell:
    cmd: |
      set -e
      umask 022
      test -x bin/python && bin/python -c "import pip" || {{ cagewatch_python | quote }} -m venv .
      bin/python -m pip install --quiet --force-reinstall --no-deps {{ wheel | quote }}
      bin/python -m pip install --quiet -c {{ pins | quote }} {{ (wheel ~ extras) | quote }}
    chdir: "{{ cagewatch_venv }}"
  vars:
    wheel: "source/{{ cagewatch_wheel | basename }}"
    pins: "source/{{ cagewatch_pins | basename }}"
    extras: "{{ '[%s]' % (cagewatch_extras | join(',')) if cagewatch_extras else '' }}"
  when: cagewatch_package is changed or cagewatch_software != cagewatch_applied.software | default("")
  register: cagewatch_installed

- name: Put the command on the PATH
  ansible.builtin.file:
    src: "{{ cagewatch_venv }}/bin/cagewatch"
    dest: "{{ cagewatch_bin_dir }}/cagewatch"
    state: link
