strimzi:
  cluster: my-cluster
  user: rollcall
