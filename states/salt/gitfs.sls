{#- pygit2 is a tenth of git's size, and takes credentials for each remote. A packaged Salt cannot import it. #}
{%- from 'salt/map.jinja' import defaults, source with context %}

salt-gitfs:
  pkg.installed:
    - name: {{ 'python3-pygit2' if source.engine == 'pip' else 'git' }}
    - install_recommends: false
    - env: {{ defaults.repeatable | json }}
