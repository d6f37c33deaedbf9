name: Sandbox
description: Makes bubblewrap work on a Linux runner
runs:
  using: composite
  steps:
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update
        sudo apt-get install -y bubblewrap
        # Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
