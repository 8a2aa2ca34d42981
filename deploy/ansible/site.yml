# ansible-playbook -i inventory.yml site.yml

- name: Install or update the racks, and list them for the clients and Prometheus
  hosts: racks
  gather_facts: false
  vars:
    office: "{{ inventory_dir }}/office"
  roles:
    - cagewatch
  tasks:
    - name: Fetch the rack's public key
      ansible.builtin.fetch:
        src: "{{ cagewatch_config_dir }}/daemon.key"
        dest: "{{ office }}/racks/{{ inventory_hostname }}.key"
        flat: true

    - name: List every rack that has ever been installed, also if it is down or left out today
      ansible.builtin.template:
        src: "{{ item }}.j2"
        dest: "{{ office }}/{{ item }}"
        mode: "0644"
      loop: [racks.toml, cagewatch.targets.yml]
      delegate_to: localhost
      run_once: true
      vars:
        ansible_become: false
