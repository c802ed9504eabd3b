# The binary is built already, perhaps for another architecture, and must stay as it is.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _buildhost tend
%global _binary_payload w6.gzdio
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: tend
Version: %{tend_version}
Release: 1
Summary: Configuration management that reacts at once
License: Apache-2.0
AutoReqProv: no

%description
tend keeps a Linux host in the state that a program describes. It watches
everything it manages, and repairs drift in milliseconds.

%install
cp -a %{tend_root}/. %{buildroot}

%post
%include %{tend_scripts}/service.sh
if [ "$1" = 1 ]; then after_install; else after_upgrade; fi

%preun
%include %{tend_scripts}/service.sh
if [ "$1" = 0 ]; then before_removal; fi

%postun
%include %{tend_scripts}/service.sh
if [ "$1" = 0 ]; then after_removal; fi

%files
%defattr(-,root,root)
/usr/bin/tend
/usr/lib/systemd/system/tend.service
/usr/share/bash-completion/completions/tend
/usr/share/fish/vendor_completions.d/tend.fish
/usr/share/zsh/site-functions/_tend
%doc /usr/share/man/man1/tend.1.gz
%license /usr/share/doc/tend/LICENSE
%dir /usr/share/doc/tend
