clientProperties:
  secret: kafka-client
settings:
  ROLLCALL_WEB_CONFIG_FILE: /etc/web/web.yml
extraVolumes:
  - name: web
    secret: {secretName: web}
extraVolumeMounts:
  - {name: web, mountPath: /etc/web}
