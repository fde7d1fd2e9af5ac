.PHONY: test-logins tools-kerberos

# Kerberos on a real KDC and broker. The comparison with Kafka's Java client is also in `make test`.
test-logins: tools-kafka tools-kerberos
	go test -tags=logins -count=1 -timeout=30m $(TESTFLAGS) ./test/logins

# With the libraries that a system without a KDC lacks.
KDC_PACKAGES := krb5-kdc,krb5-admin-server,krb5-user,libkrb5-3,libkrb5support0,libk5crypto3,libgssapi-krb5-2,libgssrpc4,libkadm5srv-mit12,libkdb5-10,libverto1,libverto-libev1,libev4,libss2,libfaketime

tools-kerberos:
	@$(GET_TOOL) unpack $(KDC_PACKAGES) krb5kdc kdb5_util kadmin.local kinit
