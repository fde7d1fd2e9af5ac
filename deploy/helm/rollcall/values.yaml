# Name one Kafka cluster with `brokers`, `strimzi.cluster`, `msk.clusterArn` or `clientProperties.secret`,
# or many with `clusters` and `discover`. docs/guides/kubernetes.md walks through it.

# Bootstrap addresses: a string or a list. `--set` splits at commas, so write 'brokers={a:9092,b:9092}'.
brokers: ""

# The kafka_cluster label, which must differ between clusters.
# Default: NAMESPACE/NAME with Strimzi, the cluster's own name with MSK, else "kafka".
clusterName: ""

# Further labels for every series and alert, such as {team: payments}.
labels: {}

# The settings of docs/settings.md that have no value of their own here, such as:
#   ROLLCALL_RESTART_BUDGET: 30m
# With these two, the daemon checks the alert wiring, and names the alerts that were held and sent:
#   ROLLCALL_PROMETHEUS_URL: http://prometheus-operated.monitoring:9090
#   ROLLCALL_ALERTMANAGER_URL: http://alertmanager-operated.monitoring:9093
# Keep their credentials in a Secret: mount it with extraVolumes, and set ROLLCALL_HTTP_CONFIG_FILE.
settings: {}

# ---- Credentials. Every Secret is an existing one, in the release's namespace. ----
# They are mounted as files, so a rotation needs no restart.

tls:
  # TLS with the image's CAs. Either Secret below implies it.
  enabled: false
  ca:
    secret: ""
    key: ca.crt
  # For mutual TLS.
  client:
    secret: ""
    certificateKey: tls.crt
    privateKeyKey: tls.key

sasl:
  # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM.
  mechanism: ""
  username: ""
  password:
    secret: ""
    key: password

# A client.properties file. The Secret's other keys appear beside it, in /etc/rollcall/properties,
# or with `clusters` or `discover` in /etc/rollcall/secrets/SECRET.
clientProperties:
  secret: ""
  key: client.properties

# Fills in whatever is unset above from Strimzi's names. For one cluster, install into the Kafka resource's namespace.
strimzi:
  # The Kafka resource.
  cluster: ""
  # Whether its listener has TLS. The port is taken to be 9093 if so, else 9092: `brokers` overrides it.
  tls: true
  # A KafkaUser, and its authentication type: tls or scram-sha-512.
  user: ""
  authentication: tls
  # The User Operator's secretPrefix, which it puts before the name of the user's Secret.
  secretPrefix: ""
  # The whole names of the cluster CA's Secret and the user's, for copies that are not named as Strimzi names them.
  caSecret: ""
  userSecret: ""

msk:
  # Supplies the brokers, the authentication and the name where they are not set.
  clusterArn: ""
  # An IAM role for the service account (IRSA). EKS Pod Identity needs none here.
  roleArn: ""

# Receivers that the daemon tells by itself, with no Prometheus: see docs/notifications.md.
notifications:
  pagerduty: {secret: "", key: routing-key}
  slack: {secret: "", key: url}
  webhook: {secret: "", key: url}
  heartbeat: {secret: "", key: url}

# Turns on `rollcall maintenance` and `rollcall suppress`: see docs/maintenance.md.
adminToken:
  secret: ""
  key: token

# ---- Many clusters. The values above are then their defaults, bar those that name a cluster. ----

# An entry takes name, namespace, brokers, labels, settings, tls, sasl, clientProperties, strimzi, msk.clusterArn and notifications:
#   - namespace: payments  # on its alerts, and where its Kafka resource is
#     strimzi: {cluster: orders, user: rollcall-orders}
#   - name: legacy
#     brokers: kafka-1:9092
clusters: []

# Finds MSK clusters. An entry takes region and tags, and namespace, labels, settings, tls, sasl, clientProperties and notifications:
#   - region: [eu-west-1, us-east-1]
#     tags: {env: prod}
discover: []

# ---- Prometheus, Alertmanager and Grafana. ----
# Each is off by default. All but the PodMonitor serve any number of clusters: enable them in one release only.

# The name of your kube-prometheus-stack release. Its Prometheus ignores resources without this `release` label.
prometheusRelease: kube-prometheus-stack

# Without it, the pods have prometheus.io/scrape annotations.
podMonitor:
  enabled: false
  labels: {}
  # It adds to the time that a page takes. The rules need a minute or less.
  interval: 5s
  # Further fields of the endpoint, such as relabelings or tlsConfig.
  endpoint: {}

prometheusRule:
  enabled: false
  labels: {}
  # Where the links in alerts lead. Default: as in rules/rollcall.rules.yml.
  runbooksUrl: ""
  grafanaUrl: ""
  # Names of clusters that page whenever nothing is scraped for them, even if nothing ever was.
  expected: []
  # Names of clusters to forget, with any page that they left open. Otherwise one that is removed pages as blind for a day.
  retired: []

alertmanagerConfig:
  enabled: false
  labels: {}
  # The operator confines an AlertmanagerConfig to alerts whose `namespace` label is its own namespace.
  # So this must be the namespace on your Kafka alerts. The PrometheusRule gives rollcall's alerts the same.
  # Default: the release's.
  namespace: ""
  # A copy goes to each further namespace of `clusters` and `discover`, which needs the receivers' Secrets too.
  # false is for an Alertmanager that does not confine this one: see alertmanagerConfigMatcherStrategy.
  perNamespace: true
  # false holds nothing back: a trial.
  inhibit: true
  # Your own alerts' names, to add to the allow-lists of rules/alertmanager.yml.
  alsoHold:
    cluster: []
    broker: []
  # Each takes an AlertmanagerConfig receiver's fields, such as pagerdutyConfigs.
  # One that is empty gets no route, which leaves its alerts to the routes that you have.
  receivers:
    pager: {}
    ticket: {}

# One ConfigMap each, for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
  # Default: the release's.
  namespace: ""

# ---- The pods. ----

daemon:
  # false leaves only the rules, the AlertmanagerConfig and the dashboards, as sidecars need.
  enabled: true

replicas: 2

image:
  # No registry has this image: build it, and push it to yours or load it into the nodes.
  repository: localhost/rollcall
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Without it, budgets, events and recordings last as long as the pod.
# With it, the pods are a StatefulSet and each has a volume.
persistence:
  enabled: false
  # The state directory keeps itself to about 300 MB for each cluster.
  size: 1Gi
  storageClass: ""

# Enough for 200,000 partitions: see docs/performance.md.
# With `clusters` or `discover`, unless you change either, the memory is 200Mi and 400Mi for each 100 listed clusters or part of that.
# There is no CPU limit, since throttling would show as slow brokers.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 192Mi

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Each gets the pods' selector, unless it has one.
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Where the platform assigns ids, as OpenShift does, set the three to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  # Default: the name of the release's other resources.
  name: ""
  annotations: {}

# For what has no value above, such as ROLLCALL_OAUTH_CLIENT_SECRET from a Secret.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Default: the release's name, with "-rollcall" added unless it has that word.
fullnameOverride: ""
