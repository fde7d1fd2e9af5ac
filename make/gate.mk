.PHONY: tools-ansible

tools: tools-ansible

tools-ansible:
	@$(GET_TOOL) apt ansible-core ansible-playbook
