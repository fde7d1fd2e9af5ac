daemon: {enabled: false}
prometheusRule: {enabled: true}
alertmanagerConfig: {enabled: true, inhibit: false}
