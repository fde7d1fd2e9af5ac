strimzi:
  cluster: my-cluster
  user: rollcall
  authentication: scram-sha-512
