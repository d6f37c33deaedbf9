<#
.SYNOPSIS
Installs or updates StemCode on Windows. /update runs it too.
.PARAMETER Location
The https URL or the folder that holds a release's SHA256SUMS and archives. By default, the one that the last install used.
.PARAMETER Prefix
Where StemCode goes.
.PARAMETER NoPath
Leave your PATH as it is.
.PARAMETER Check
Print the release's version, and install nothing.
#>
# This file stays ASCII and within Windows PowerShell 5.1, which is all that a new Windows has.
[CmdletBinding()]
param([string]$Location, [string]$Prefix = "$env:LOCALAPPDATA\Programs\StemCode", [switch]$NoPath, [switch]$Check)

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

function Get-Absolute([string]$Path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
}

# The checksums come from the same place as the archive, so that place must be one that nobody can stand in for.
function Resolve-Location([string]$Given) {
    $source = [IO.Path]::Combine($Prefix, 'source')
    if (-not $Given -and [IO.File]::Exists($source)) { $Given = [IO.File]::ReadAllText($source).Trim() }
    if (-not $Given) { throw 'Usage: install.ps1 LOCATION [-Prefix FOLDER] [-NoPath] [-Check]' }
    if ($Given -notmatch '://') { return Get-Absolute $Given }
    if ($Given -match '://[^/]*@') { throw 'The location is saved and shown, so it cannot hold a password.' }
    if ("$Given/" -notmatch '^(https://|http://(127\.0\.0\.1|localhost)[:/])') {
        throw "Cannot install from $Given. Give an https URL, or a folder."
    }
    $Given.TrimEnd('/')
}

function Get-Bytes([string]$Name) {
    try {
        if ($Location -notmatch '://') { return , [IO.File]::ReadAllBytes([IO.Path]::Combine($Location, $Name)) }
        , (Invoke-WebRequest -UseBasicParsing -TimeoutSec 900 -Uri "$Location/$Name").RawContentStream.ToArray()
    } catch {
        throw "Cannot get $Location/$Name. Check the location and the network. $($_.Exception.Message)"
    }
}

function Find-Archive {
    $sums = [Text.Encoding]::UTF8.GetString((Get-Bytes 'SHA256SUMS'))
    $found = [regex]::Matches($sums, '(?m)([0-9a-fA-F]{64}) [ *](stemcode-([0-9][0-9A-Za-z.+-]*)-win-x64\.zip)\s*$')
    if ($found.Count -eq 0) { throw "$Location/SHA256SUMS lists no archive for win-x64. Check that it is a release of StemCode." }
    if ($found.Count -gt 1) { throw "$Location/SHA256SUMS lists several archives for win-x64. Give the location of one release." }
    $groups = $found[0].Groups
    @{ Hash = $groups[1].Value; Name = $groups[2].Value; Version = $groups[3].Value }
}

function Expand-Version($Archive, [string]$Folder) {
    $bytes = Get-Bytes $Archive.Name
    $actual = [BitConverter]::ToString([Security.Cryptography.SHA256]::Create().ComputeHash($bytes)).Replace('-', '')
    if ($actual -ne $Archive.Hash) { throw "$($Archive.Name) does not match its checksum, so nothing was installed. Try again." }
    try {
        Add-Type -AssemblyName System.IO.Compression, System.IO.Compression.FileSystem
        $zip = [IO.Compression.ZipArchive]::new([IO.MemoryStream]::new($bytes))
        [IO.Compression.ZipFileExtensions]::ExtractToDirectory($zip, $Folder)
    } catch {
        throw "Cannot unpack $($Archive.Name) in $Prefix, so nothing was installed. $($_.Exception.Message)"
    }
    $node = [IO.Path]::Combine($Folder, 'runtime', 'node.exe')
    $said = try { & $node ([IO.Path]::Combine($Folder, 'dist', 'stemcode.js')) --version } catch { '' }
    if ("$said" -ne $Archive.Version) {
        throw "StemCode $($Archive.Version) does not run here, so it was not installed. It needs Windows 10 or later."
    }
}

# One rename, so the file is whole at every moment.
function Set-Text([string]$Path, [string]$Text) {
    $draft = "$Path.$PID.new"
    [void][IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
    [IO.File]::WriteAllText($draft, $Text)
    try {
        if ([IO.File]::Exists($Path)) { [IO.File]::Replace($draft, $Path, [NullString]::Value) }
        else { [IO.File]::Move($draft, $Path) }
    } finally { [IO.File]::Delete($draft) }
}

# Keeps those named in $Shims, any that is running, and any so new that another installer may be filling it.
function Remove-Old([string]$Versions, [string]$Shims) {
    foreach ($folder in [IO.DirectoryInfo]::new($Versions).GetDirectories()) {
        if ($folder.Name -notmatch '^\d+\.\d+\.\d+.*-[0-9a-f]{6}$' -or $Shims.Contains("\$($folder.Name)\")) { continue }
        if ($folder.LastWriteTime -gt [DateTime]::Now.AddHours(-1)) { continue }
        try {
            # First, since Windows refuses this while it runs.
            $node = [IO.Path]::Combine($folder.FullName, 'runtime', 'node.exe')
            if ([IO.File]::Exists($node)) { [IO.File]::Delete($node) }
            $folder.Delete($true)
        } catch { Write-Verbose "Kept $($folder.FullName)" }
    }
}

# Through the registry, since the usual call would expand the %VARIABLES% in the user's PATH for good.
function Add-ToPath([string]$Folder) {
    $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
    $folders = @("$($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames'))".Split(';') | Where-Object { $_ })
    if ($folders -contains $Folder) { return }
    $key.SetValue('Path', ($folders + $Folder) -join ';', 'ExpandString')
    # This changes nothing, but has Explorer read the environment again.
    [Environment]::SetEnvironmentVariable('STEMCODE_INSTALLING', [NullString]::Value, 'User')
    "Added $Folder to your PATH. Open a new terminal to use it."
}

try {
    $Prefix = Get-Absolute $Prefix
    $Location = Resolve-Location $Location
    $archive = Find-Archive
    if ($Check) { return $archive.Version }

    $shim = [IO.Path]::Combine($Prefix, 'bin', 'stemcode.cmd')
    $previous = if ([IO.File]::Exists($shim)) { [IO.File]::ReadAllText($shim) } else { '' }
    if ($previous -and -not $previous.Contains('%dp0%..\versions\')) {
        throw "$shim is not from this installer. Remove it, or choose another folder with -Prefix."
    }
    # Each install has a folder of its own: a session that is open goes on loading files from the one it started in.
    $name = "$($archive.Version)-$([Guid]::NewGuid().ToString('N').Substring(0, 6))"
    $versions = [IO.Path]::Combine($Prefix, 'versions')
    $fresh = [IO.Path]::Combine($versions, $name)
    $switched = $false
    try {
        Expand-Version $archive $fresh
        $text = [IO.File]::ReadAllText([IO.Path]::Combine($fresh, 'bin', 'stemcode.cmd'))
        $text = $text.Replace('%dp0%..\', "%dp0%..\versions\$name\")
        Set-Text $shim $text
        $switched = $true
    } finally {
        if (-not $switched) { Remove-Item -LiteralPath $fresh -Recurse -Force -ErrorAction SilentlyContinue }
    }
    Set-Text ([IO.Path]::Combine($Prefix, 'source')) "$Location`n"
    Remove-Old $versions "$previous $text"
    "Installed StemCode $($archive.Version) as $shim."
    if (-not $NoPath) { Add-ToPath ([IO.Path]::GetDirectoryName($shim)) }
} catch {
    # Run as a downloaded script block, `exit` would close the user's window.
    if (-not $PSCommandPath) { throw }
    [Console]::Error.WriteLine($_.Exception.Message)
    exit 1
}
