- alert: LoadlineHasNoLeader
  expr: absent(leader_election_master_status{JOB} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica leads, so balancers no longer follow Ingresses or pods.
- alert: LoadlineBalancerNotReady
  expr: max by (namespace, balancer) (loadline_balancer_ready{JOB}) == 0
  for: 20m
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.balancer }} is not ready. Run loadline describe {{ $labels.balancer }}."
- alert: LoadlineErrorFindings
  expr: max by (namespace, reason) (loadline_findings{JOB,severity="error"}) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: "There are {{ $value }} errors of the reason {{ $labels.reason }}."
- alert: LoadlineQuotaNearlyFull
  expr: max by (namespace, balancer, quota) (loadline_quota_used{JOB} / loadline_quota_limit{JOB}) > 0.9
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.balancer }} uses {{ $value | humanizePercentage }} of its {{ $labels.quota }}."
- alert: LoadlineCloudCallsFail
  expr: >-
    sum by (namespace) (rate(loadline_cloud_calls_total{JOB,result!="ok"}[15m]))
    / sum by (namespace) (rate(loadline_cloud_calls_total{JOB}[15m])) > 0.5
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Most calls to the cloud fail or are throttled. Run loadline doctor.
- alert: LoadlineChangesAreSlow
  expr: >-
    sum by (namespace) (rate(loadline_change_to_live_seconds_sum{JOB}[1h]))
    / sum by (namespace) (rate(loadline_change_to_live_seconds_count{JOB}[1h])) > 600
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: "A change takes {{ $value | humanizeDuration }} to go live, on average."
- alert: LoadlineKeepsCorrectingDrift
  expr: sum by (namespace, balancer) (increase(loadline_drift_total{JOB}[1h])) > 2
  labels: {severity: warning}
  annotations:
    summary: "Something else keeps changing {{ $labels.balancer }}."
- alert: LoadlineCertificateExpiresSoon
  expr: min by (namespace, balancer, certificate) (loadline_certificate_expiry_timestamp_seconds{JOB}) - time() < 14 * 86400
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.certificate }} on {{ $labels.balancer }} has under 14 days left."
