# A Ray cluster on your own machines, over ssh. Each needs Python 3.11 or later (the same version
# on all) and rsync. Fill in the four marked lines, and from your clone of seedwise run:
#
#   ray up cluster/machines.yaml
#   seedwise submit cluster/machines.yaml sweep.yaml --store s3://bucket/runs
#
# Ray's own ports need the token but are not encrypted: keep the machines on a private network.
cluster_name: seedwise
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.10                    # fill in
  worker_ips: [192.0.2.11, 192.0.2.12]   # fill in

auth:
  ssh_user: you                          # fill in
  ssh_private_key: ~/.ssh/seedwise       # fill in; Ray copies it to the head, so make one for this

file_mounts:
  ~/seedwise-source: .   # your clone of seedwise
  ~/project: .           # your specs and code; only `ray submit` needs this
rsync_exclude: ["**/.git", "**/.venv", "**/seedwise-runs", "**/__pycache__"]

setup_commands:
  - python3 -m venv ~/seedwise-venv
  - grep -q seedwise-venv ~/.bashrc || echo 'export PATH=$HOME/seedwise-venv/bin:$PATH' >> ~/.bashrc
  # All nodes need one version of Ray. Add the packages that your own code imports.
  - ~/seedwise-venv/bin/pip install ray==2.61.0 ~/seedwise-source

# Ray's newer autoscaler never starts the workers of a fixed list, so the older one is chosen.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
