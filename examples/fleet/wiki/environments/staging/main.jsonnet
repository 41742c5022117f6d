// Try it: tiphys tk show wiki/environments/staging -A title=Drafts
function(title='Staging') (import 'wiki.libsonnet') + { _config+:: { title: title } }
