# Puts rollcall beside each broker of a StatefulSet, on Kubernetes 1.29 or later.
# Change the lines marked EDIT. Applying it rolls the brokers.
#
#   kubectl patch statefulset kafka --patch-file rollcall.yaml
#
# A pod waits for its sidecar, and is unready whenever that is not running. So there is no probe,
# no hook, no exit on an error, and nothing that the kubelet must find first, but for the image.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka # EDIT
spec:
  template:
    metadata:
      labels:
        rollcall: sidecar
    spec:
      initContainers:
        - name: rollcall
          # A native sidecar: it starts before the broker, and is stopped after it.
          restartPolicy: Always
          # EDIT. Keep it in the registry that has the broker's image.
          image: localhost/rollcall:dev
          imagePullPolicy: IfNotPresent
          args: [serve, --keep-trying]
          env:
            # EDIT. Add the bootstrap Service, and it sees the cluster before its own broker is up.
            # With TLS, use only names that the certificates have.
            - name: ROLLCALL_BROKERS
              value: localhost:9092
            - name: ROLLCALL_CLUSTER_NAME
              value: kafka # EDIT
            - name: ROLLCALL_STATE_DIR
              value: /var/lib/rollcall
            # For credentials, name files under /etc/rollcall: the keys of the Secret below.
            # - name: ROLLCALL_CLIENT_PROPERTIES
            #   value: /etc/rollcall/client.properties
          ports:
            - name: rollcall
              containerPort: 19308
          # Requests equal limits, or a broker's pod would lose its Guaranteed class.
          # The memory is three times the need of 200,000 partitions.
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {cpu: 100m, memory: 192Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: rollcall-state
              mountPath: /var/lib/rollcall
            - name: rollcall-credentials
              mountPath: /etc/rollcall
              readOnly: true
      volumes:
        # It lasts as long as the pod; state-claim.yaml makes it outlast that. Set no sizeLimit:
        # passing one evicts the broker. Never use the broker's log directory, where Kafka allows no stranger.
        - name: rollcall-state
          emptyDir: {}
        - name: rollcall-credentials
          secret:
            secretName: rollcall
            optional: true
