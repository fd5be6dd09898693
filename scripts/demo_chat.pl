# A stand-in for a chat's incoming webhook, for the demo. It is Perl because every Debian has that.
# Prints its own address and another that is free, and then each message's text followed by a NUL.
use strict;
use warnings;
use IO::Socket::INET;

sub listener { IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) or die "$!\n" }

$| = 1;
my $server = listener();
my $free_port = listener()->sockport;
printf "127.0.0.1:%d 127.0.0.1:%d\n", $server->sockport, $free_port;

while (my $client = $server->accept) {
  my $head = do { local $/ = "\r\n\r\n"; <$client> } // '';
  my ($length) = $head =~ /^Content-Length: (\d+)/im or next;
  read $client, my $body, $length;
  print $client "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
  my ($text) = $body =~ /\],"text":"((?:[^"\\]|\\.)*)"/ or next;
  $text =~ s/\\(.)/$1 eq 'n' ? "\n" : $1/ge;
  $text =~ s/<(\S+)\|([^>]+)>/$2: $1/g;
  $text =~ s/&amp;/&/g;
  print "$text\0";
}
