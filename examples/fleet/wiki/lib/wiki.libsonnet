// `lib` is the fleet's shared folder, which jsonnetfile.json names as a local package.
local kube = import 'lib/kube.libsonnet';

{
  _config:: { title: error 'the wiki needs a title', replicas: 1 },

  page: kube.configMap('wiki', { 'index.html': '<h1>%s</h1>' % std.escapeStringXML($._config.title) }),

  server: kube.deployment('wiki', {
    name: 'wiki',
    image: 'nginx:1.29',
    volumeMounts: [{ name: 'page', mountPath: '/usr/share/nginx/html' }],
  }) + {
    spec+: {
      replicas: $._config.replicas,
      template+: { spec+: { volumes: [{ name: 'page', configMap: { name: $.page.metadata.name } }] } },
    },
  },
}
