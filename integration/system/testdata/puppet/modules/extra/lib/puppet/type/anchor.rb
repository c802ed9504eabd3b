# Manages nothing, and passes refreshes on.
Puppet::Type.newtype(:anchor) do
  newparam(:name)
  def refresh; end
end
