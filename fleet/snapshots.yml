# Gathers a snapshot of each Linux host, for gpuready diff. It leaves nothing on them. See docs/snapshots.md.
#
#   ansible-playbook -i inventory snapshots.yml
#   gpuready diff snapshots
- name: Gather gpuready snapshots
  hosts: all
  gather_facts: false
  vars:
    folder: "{{ [lookup('ansible.builtin.env', 'PWD'), gpuready_folder | default('snapshots')] | path_join }}"
    file: "{{ folder }}/{{ inventory_hostname | replace('/', '_') }}.json"
  tasks:
    - name: Prepare this machine
      delegate_to: localhost
      become: false
      block:
        - name: Find gpuready
          ansible.builtin.command:
            argv: [sh, -c, 'realpath "$(command -v "$0")"', "{{ gpuready_program | default('gpuready') }}"]
            chdir: "{{ lookup('ansible.builtin.env', 'PWD') }}"
          register: program
          changed_when: false
          run_once: true
        - name: Make the folder
          ansible.builtin.file:
            path: "{{ folder }}"
            state: directory
          run_once: true
        # diff would take it for today's if the host then failed to answer.
        - name: Set the last snapshot aside
          ansible.builtin.command:
            argv: [mv, -f, "{{ file }}", "{{ file }}.old"]
            removes: "{{ file | regex_replace('([][*?])', '[\\1]') }}"

    - name: Take the snapshot
      block:
        - name: Make a temporary folder
          ansible.builtin.tempfile:
            state: directory
            prefix: gpuready.
            path: "{{ gpuready_temp | default(omit) }}"
          register: scratch
          changed_when: false
        - name: Copy gpuready there
          ansible.builtin.copy:
            src: "{{ program.stdout }}"
            dest: "{{ scratch.path }}/gpuready"
            mode: "0700"
          changed_when: false
        - name: Run it
          ansible.builtin.command:
            argv: "{{ [scratch.path ~ '/gpuready', 'snapshot', '-o', scratch.path ~ '/snapshot.json']
              + gpuready_options | default([]) }}"
          changed_when: false
        - name: Fetch the snapshot
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/snapshot.json"
            dest: "{{ file }}"
            flat: true
      always:
        - name: Remove the temporary folder
          ansible.builtin.file:
            path: "{{ scratch.path }}"
            state: absent
          when: scratch.path is defined
          changed_when: false
