# Restarts Kafka brokers one at a time, each only once rollcall says that it is safe.
#
#   ROLLCALL_BROKERS=kafka-1,kafka-2,kafka-3 ansible-playbook -i inventory roll.yml
#
# rollcall runs on the control machine, and reads its settings from that
# environment. It finds each host of the group "kafka" by its broker_id
# variable or, without one, by its name.
- name: Roll the Kafka brokers
  hosts: kafka
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  vars:
    gate:
      - rollcall
      - check
      - --wait={{ roll_wait | default('30m') }}
      - --stable={{ roll_stable | default('30s') }}
      - --allow-fragile={{ roll_allow_fragile | default(false) | bool }}
    this_broker: "{{ '--broker=' ~ broker_id if broker_id is defined else '--host=' ~ inventory_hostname }}"
  tasks:
    - name: Wait until this broker is safe to restart
      ansible.builtin.command:
        argv: "{{ gate + [this_broker] }}"
      delegate_to: localhost
      become: false
      changed_when: false

    - name: Restart it
      ansible.builtin.command: "{{ roll_restart | default('systemctl restart kafka') }}"
      become: "{{ roll_become | default(true) }}"
      changed_when: true

    - name: Wait until the cluster is whole again
      ansible.builtin.command:
        argv: "{{ gate }}"
      delegate_to: localhost
      become: false
      changed_when: false
      when: inventory_hostname == ansible_play_hosts_all | last
