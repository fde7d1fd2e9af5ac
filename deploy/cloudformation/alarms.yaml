AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Pages for one Kafka cluster on rollcall's verdict, and holds back your own alarms during a rolling restart.
  Missing data pages, and never suppresses.

Parameters:
  Namespace:
    Type: String
    Default: Rollcall
    Description: The value of ROLLCALL_CLOUDWATCH_NAMESPACE.
  KafkaCluster:
    Type: String
    MinLength: 1
    Description: The cluster's name in rollcall. On MSK it is the one in the ARN, unless ROLLCALL_CLUSTER_NAME is set.
  TopicArn:
    Type: String
    AllowedPattern: ^arn:aws[a-z-]*:sns:.+
    Description: The SNS topic that pages.
  HeldAlarms:
    Type: CommaDelimitedList
    Default: ""
    Description: >-
      Names of your own alarms that a restart sets off. The wrapper tells the topic of them, except
      during a restart. Remove their own actions, which nothing can hold back.

Conditions:
  HoldsAlarms: !Not [!Equals [!Join ["", !Ref HeldAlarms], ""]]

Resources:
  # The two alarms that notify.

  Page:
    Type: AWS::CloudWatch::CompositeAlarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-page
      AlarmDescription: !Sub >-
        Kafka cluster ${KafkaCluster} has an incident, or no instance of rollcall can see it.
        rollcall's status page, or rollcall status, says which and why.
      # One instance that sees an incident is enough. Blindness and silence page only if no instance sees.
      AlarmRule: !Sub ALARM("${Incident}") OR (ALARM("${PageDue}") AND NOT ALARM("${Seeing}"))
      AlarmActions: [!Ref TopicArn]
      OKActions: [!Ref TopicArn]

  Wrapper:
    Type: AWS::CloudWatch::CompositeAlarm
    Condition: HoldsAlarms
    Properties:
      AlarmName: !Sub ${AWS::StackName}-wrapper
      AlarmDescription: !Sub An alarm on Kafka cluster ${KafkaCluster} is firing, and no restart explains it.
      AlarmRule: !Sub
        - ALARM("${Alarms}")
        - Alarms: !Join ['") OR ALARM("', !Ref HeldAlarms]
      AlarmActions: [!Ref TopicArn]
      OKActions: [!Ref TopicArn]
      ActionsSuppressor: !Ref Suppressor
      ActionsSuppressorWaitPeriod: 30
      # ROLLCALL_LINGER outlasts a restart already. An extension would outlast a veto too.
      ActionsSuppressorExtensionPeriod: 0

  Suppressor:
    Type: AWS::CloudWatch::CompositeAlarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-suppressor
      AlarmDescription: !Sub Kafka cluster ${KafkaCluster} is restarting in order. This is for ActionsSuppressor, and needs nobody.
      AlarmRule: !Sub ALARM("${Suppress}") AND NOT ALARM("${Veto}") AND NOT ALARM("${Page}")

  # Their parts, one for each metric. Every instance writes to the same metrics, so Maximum means "any instance".

  Incident:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-part-incident
      AlarmDescription: An instance has seen an incident, and none has seen it end.
      Namespace: !Ref Namespace
      MetricName: Incident
      Dimensions: [{Name: KafkaCluster, Value: !Ref KafkaCluster}]
      Statistic: Maximum
      Period: 10
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      # An instance that cannot tell publishes nothing, which keeps a page open. PageDue pages for silence.
      TreatMissingData: ignore

  PageDue:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-part-page-due
      AlarmDescription: An instance has a page due, or none reports.
      Namespace: !Ref Namespace
      MetricName: Page
      Dimensions: [{Name: KafkaCluster, Value: !Ref KafkaCluster}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: breaching

  Seeing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-part-seeing
      AlarmDescription: An instance sees the cluster. This is in ALARM while all is well.
      Namespace: !Ref Namespace
      MetricName: Seeing
      Dimensions: [{Name: KafkaCluster, Value: !Ref KafkaCluster}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  Suppress:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-part-suppress
      AlarmDescription: An instance has allowed suppression in the last 30 seconds.
      Metrics:
        - Id: suppress
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: !Ref Namespace
              MetricName: Suppress
              Dimensions: [{Name: KafkaCluster, Value: !Ref KafkaCluster}]
            Stat: Maximum
            Period: 10
        # Where datapoints are missing, an alarm goes on using older ones. FILL leaves none missing.
        - Id: filled
          Expression: FILL(suppress, 0)
          ReturnData: true
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

  Veto:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-part-veto
      AlarmDescription: An instance forbids suppression by any.
      Namespace: !Ref Namespace
      MetricName: Veto
      Dimensions: [{Name: KafkaCluster, Value: !Ref KafkaCluster}]
      Statistic: Maximum
      Period: 10
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching

Outputs:
  PageAlarm:
    Description: The alarm that pages.
    Value: !Ref Page
  SuppressorAlarm:
    Description: Name this as the ActionsSuppressor of your own composite alarms.
    Value: !Ref Suppressor
