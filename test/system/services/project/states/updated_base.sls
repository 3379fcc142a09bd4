# pair-top needs the same version of pair-base, which is installed from the security updates.
archives:
  cmd.run:
    - name: |
        set -e
        for version in 1 2; do
          codename={{ grains.oscodename }}$(test $version = 1 || echo -security)
          mkdir -p /srv/archive$version && cd /srv/archive$version
          for name in pair-base pair-top; do
            mkdir -p $name/DEBIAN
            printf 'Package: %s\nVersion: %s\nArchitecture: all\n' $name $version >$name/DEBIAN/control
            test $name = pair-base || echo "Depends: pair-base (= $version)" >>$name/DEBIAN/control
            SOURCE_DATE_EPOCH=1 dpkg-deb --build $name
            cat $name/DEBIAN/control >>Packages
            printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $name.deb $(wc -c <$name.deb) "$(sha256sum $name.deb)" >>Packages
          done
          printf 'Codename: %s\nSHA256:\n %.64s %s Packages\n' $codename "$(sha256sum Packages)" $(wc -c <Packages) >Release
          echo "deb [trusted=yes] file:$PWD ./" >>/etc/apt/sources.list
        done
        dpkg -i pair-base.deb

pair-top:
  pkg.installed:
    - fromrepo: {{ grains.oscodename }}
