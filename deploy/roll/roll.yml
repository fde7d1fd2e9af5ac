# Restarts Kafka brokers one at a time, each only once rollcall says that it is safe.
#
#   ROLLCALL_BROKERS=kafka-1,kafka-2,kafka-3 ansible-playbook -i inventory roll.yml
#
# rollcall runs on the control machine, and reads its settings from that
# environment. It finds each host of the group "kafka" by its broker_id
# variable or, without one, by its name. Each broker must go within a minute of
# its restart command's return, and come back.
- name: Roll the Kafka brokers
  hosts: kafka
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  vars:
    limits:
      - --wait={{ roll_wait | default('30m') }}
      - --allow-fragile={{ roll_allow_fragile | default(false) | bool }}
    gate: "{{ ['rollcall', 'check', '--stable=' ~ roll_stable | default('30s')] + limits }}"
    this_broker: "{{ '--broker=' ~ broker_id if broker_id is defined else '--host=' ~ inventory_hostname }}"
  tasks:
    - name: Wait until this broker is safe to restart
      ansible.builtin.command:
        argv: "{{ gate + [this_broker] }}"
      delegate_to: localhost
      become: false
      changed_when: false

    # The restart is Ansible's to run, so rollcall's own command only waits for its outcome.
    - name: Start watching it
      ansible.builtin.shell: |
        export ROLLCALL_STATE_DIR="$(mktemp -d)"
        dir=$ROLLCALL_STATE_DIR
        (
          rollcall roll {{ limits | map('quote') | join(' ') }} --stable=0 --timeout=2h --from-start \
            --exec 'cd "$ROLLCALL_STATE_DIR" && touch watching && until [ -s outcome ]; do sleep 1; done && exit "$(cat outcome)"' \
            -- {{ broker_id | default(inventory_hostname) | string | quote }}
          echo $? >"$dir/status"
        ) </dev/null >"$dir/log" 2>&1 &
        until [ -e "$dir/watching" ] || [ -s "$dir/status" ]; do sleep 1; done
        [ -e "$dir/watching" ] || { cat "$dir/log" >&2; rm -rf "$dir"; exit 1; }
        echo "$dir"
      register: watch
      delegate_to: localhost
      become: false
      changed_when: false

    - block:
        - name: Restart it
          ansible.builtin.command: "{{ roll_restart | default('systemctl restart kafka') }}"
          become: "{{ roll_become | default(true) }}"
          register: restart
          changed_when: true
      always:
        - name: See it go and come back
          ansible.builtin.shell: |
            dir={{ watch.stdout | quote }}
            echo {{ restart.rc | default(1) }} >"$dir/outcome"
            until [ -s "$dir/status" ]; do sleep 1; done
            status=$(cat "$dir/status")
            cat "$dir/log"
            rm -rf "$dir"
            exit "$status"
          register: watched
          delegate_to: localhost
          become: false
          changed_when: false

    - name: Tell how it went
      ansible.builtin.debug:
        var: watched.stdout_lines

    - name: Wait until the cluster is whole again
      ansible.builtin.command:
        argv: "{{ gate }}"
      delegate_to: localhost
      become: false
      changed_when: false
      when: inventory_hostname == ansible_play_hosts_all | last
