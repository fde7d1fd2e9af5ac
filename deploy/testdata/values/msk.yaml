msk:
  clusterArn: arn:aws:kafka:eu-west-1:123456789012:cluster/orders/0b1e6c52-7d3a-4f08-9c41-5a2e8d7f6b90-3
  roleArn: arn:aws:iam::123456789012:role/rollcall
