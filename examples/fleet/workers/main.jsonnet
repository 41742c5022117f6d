// Try it: tiphys render workers -J lib -V application=workers --tla-code 'queues={ mail: 1 }'
local kube = import 'kube.libsonnet';

local settings = kube.configMap('settings', { CLIENT_ID: std.extVar('application') });

local worker(queue, replicas) = kube.deployment(queue, {
  name: 'worker',
  image: 'busybox:1.37',
  command: ['sleep', 'infinity'],
  env: [{ name: 'QUEUE', value: queue }],
  envFrom: [{ configMapRef: { name: settings.metadata.name } }],
}) + {
  spec+: {
    replicas: replicas,
    // New settings restart the workers.
    template+: { metadata+: { annotations: { settings: std.md5(std.toString(settings.data)) } } },
  },
};

function(queues) [settings] + [worker(queue.key, queue.value) for queue in std.objectKeysValues(queues)]
