"""Where secrets stand in everyday commands, and texts that hold none. `§` is the secret.

All is model-written and model-labelled. Each value is made up, and put together here so that no scanner takes
this file for a leak.
"""

import base64
import random
import string


def lines(text):
    """One text a line. `⏎` is a line end within it."""
    return [line.replace("⏎", "\n") for line in text.strip().split("\n")]


def noise(length, alphabet=string.ascii_letters + string.digits, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def hex_digits(length):
    return noise(length, "0123456789abcdef")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


# Any password counts here, even a plain word.
CERTAIN = lines(r"""
PGPASSWORD=§ psql -h db -U app
export SECRET_KEY_BASE=§
export DB_PASSWORD_PROD="§"; make
MYSQL_PWD='§' mysql
env REDISCLI_PASS=§ redis-cli
sudo TF_VAR_db_password=§ terraform apply
declare -x AWS_SECRET_ACCESS_KEY="§"
local apiKey=§
: "${ADMIN_PASSWORD:=§}"
PASSWORD="${1:-§}"
set -gx FOO_TOKEN §
set -Ux OPENAI_API_KEY '§'
set --export DB_PASSWORD §
setenv API_TOKEN §
launchctl setenv NPM_TOKEN §
$env:API_KEY = "§"
ENV DB_PASSWORD §
docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres
docker run --env "MYSQL_ROOT_PASSWORD=§" mysql
docker build --build-arg NPM_TOKEN=§ .
echo 'export GITHUB_TOKEN=§' >> ~/.bashrc
echo "DB_PASSWORD=§" >> .env
ssh web "PGPASSWORD=§ psql -c 'select 1'"
heroku config:set JWT_SECRET=§ -a shop
helm install db bitnami/postgresql --set auth.postgresPassword=§,auth.database=shop
terraform apply -var 'db_password=§'
ansible-playbook site.yml -e ansible_become_pass=§
mvn deploy -Dsonar.token=§
java -Dspring.datasource.password=§ -jar app.jar
mount -t cifs //nas/a /mnt -o username=me,password=§,vers=3.0
tool --token §
tool --token=§ --verbose
tool -token § run
tool --api-key \⏎  '§'
tool --client-secret "§"
wget --http-password=§ https://example.com/a
kubeadm join 10.0.0.1:6443 --token §
gpg --batch --passphrase § -c notes
keytool -list -keystore a.jks -storepass §
az vm create --admin-password § -n web
aws rds create-db-instance --master-user-password §
aws secretsmanager create-secret --name db --secret-string §
aws ssm put-parameter --name /a/b --type SecureString --value §
aws cloudformation deploy --parameters ParameterKey=DBPassword,ParameterValue=§
az keyvault secret set --vault-name v --name db --value §
aws configure set aws_secret_access_key §
npm config set //registry.example.com/:_authToken §
npm config set //registry.example.com/:_authToken=§
git config --global github.token §
curl -u admin:§ https://example.com
curl -sSu 'admin:§' https://example.com
curl -uadmin:§ https://example.com
curl --user "me@example.com:§" https://example.com
curl --proxy-user me:§ -x proxy:3128 https://example.com
curl --cert client.p12:§ https://example.com
curl --oauth2-bearer § https://example.com
curl -H "Authorization: Bearer §" https://example.com
curl -H 'authorization: token §' https://example.com
curl -H 'Authorization: §' https://example.com
curl -H "X-Api-Key: §" https://example.com
curl -H 'X-Vault-Token:§' https://example.com
curl -H 'Ocp-Apim-Subscription-Key: §' https://example.com
curl -H 'Cookie: §' https://example.com
curl -b 'session=§' https://example.com
curl -d 'user=me&password=§&next=1' https://example.com
curl -F token=§ https://example.com
curl -d '{"user":"me","password":"§"}' https://example.com
curl -d "{\"client_secret\": \"§\"}" https://example.com
curl -d '{⏎  "apiKey": "§"⏎}' https://example.com
curl 'https://example.com/v1?access_token=§&page=2'
curl "https://maps.example.com/api?q=a&key=§"
http -a me:§ example.com
http POST example.com password=§
wget --header="PRIVATE-TOKEN: §" https://example.com
psql postgres://app:§@db.example.com:5432/shop
export DATABASE_URL="mysql://root:§@db/shop?ssl=true"
redis-cli -u 'rediss://:§@cache:6380/0'
mongosh "mongodb+srv://app:§@cluster0.example.net/shop"
git clone https://me:§@git.example.com/a/b.git
pip install -i https://me%40example.com:§@pkgs.example.com/simple a
export https_proxy=http://me:§@proxy.example.com:3128
psql 'postgres://app@server:§@db.example.com/shop'
psql "host=db user=app password=§ dbname=shop"
tool 'Server=db;User Id=sa;Password=§;Encrypt=true'
tool 'jdbc:mysql://db/shop?user=app&password=§'
tool 'app:§@tcp(db:3306)/shop'
sqlplus scott/§@orcl
mysql -u root -p§ shop
mysql -uroot -p'§'
/usr/local/bin/mysqldump -h db -p"§" shop > dump.sql
docker exec -i db mysql -uroot -p§ shop
ssh web 'mysqldump -p§ shop' | gzip > a.gz
count=$(mariadb -p§ -e 'select 1')
0 3 * * * mysqldump -p§ shop
# don't forget: mysql -p§
mysqladmin -u root password §
mongosh -u app -p § shop
redis-cli -h cache -a § ping
redis-cli AUTH §
sqlcmd -S db -U sa -P §
rabbitmqctl add_user app §
mosquitto_pub -u me -P § -t a -m b
sshpass -p § ssh -p 22 web
sshpass -p'§' scp a web:
docker login -u me -p § registry.example.com
az login --service-principal -u app -p § --tenant t
echo § | docker login -u me --password-stdin
printf '%s\n' "§" | helm registry login r.example.com --password-stdin
docker login --password-stdin -u me <<< '§'
docker login --password-stdin -u me <<END⏎§⏎END
echo § | gh auth login --with-token
echo '§' | sudo -S apt update
echo "me:§" | sudo chpasswd
echo § | passwd --stdin me
echo § | gpg --passphrase-fd 0 -d a.gpg
echo -n § | docker secret create db -
echo § > ~/.vault-token
ngrok config add-authtoken §
vault login §
vault login -method=userpass username=me password=§
vault kv put secret/db root=§
cargo login §
cloudflared service install §
mc alias set store https://s3.example.com minio §
gh secret set DEPLOY --body §
fly secrets set DB=§
kubectl create secret generic db --from-literal=root=§
kubectl create secret docker-registry r --docker-password=§
htpasswd -nbB me §
ldapsearch -x -D cn=admin -w § -b dc=example
smbclient //nas/a -U me%§
lftp -u me,§ ftp.example.com
xfreerdp /u:me /p:§ /v:desk
nmcli dev wifi connect Home password §
wpa_passphrase Home §
security add-generic-password -a me -s shop -w §
ssh-keygen -t ed25519 -N '§' -f key
openssl enc -aes-256-cbc -k § -in a
openssl pkcs12 -export -passout pass:§
openssl pkcs12 -export -passout pass:'§'
poetry config http-basic.shop me §
poetry config pypi-token.shop §
composer config --global http-basic.repo.example.com me §
7z a -p§ a.7z notes
unzip -P § a.zip
psql -c "ALTER USER app WITH PASSWORD '§'"
mysql -e "CREATE USER 'app'@'%' IDENTIFIED WITH mysql_native_password BY '§'"
cat > .env <<END⏎DEBUG=1⏎DB_PASSWORD=§⏎END
cat > a.yml <<'END'⏎db:⏎  user: app⏎  password: § # prod⏎END
cat > a.yml <<END⏎password: |⏎  §⏎END
cat > ~/.pypirc <<END⏎[pypi]⏎password = §⏎END
cat > a.toml <<END⏎api_key = "§"⏎END
cat > a.xml <<END⏎<server><password>§</password></server>⏎END
cat > a.php <<END⏎define('DB_PASSWORD', '§');⏎END
cat > redis.conf <<END⏎requirepass §⏎END
kubectl apply -f - <<END⏎env:⏎- name: DB_PASSWORD⏎  value: §⏎END
kubectl apply -f - <<END⏎kind: Secret⏎stringData:⏎  root: §⏎END
echo 'machine example.com login me password §' >> ~/.netrc
echo 'db.example.com:5432:shop:app:§' >> ~/.pgpass
printf 'user=me\npassword=§\n' > creds
python -c "connect(user='app', password='§')"
python -c "requests.get(url, auth=('me', '§'))"
node -e "login({ password: '§' })"
mysql -e "SET PASSWORD FOR me = PASSWORD('§')"
P=§; mysql -p"$P"
set pw1 §; curl -u me:$pw1 https://example.com
read -r TOKEN <<< §
(echo §; echo §) | smbpasswd -s -a me
echo § | vercel env add API_KEY production
curl -d 'user[password]=§' https://example.com
curl -H Authorization:\ Bearer\ § https://example.com
sed -i 's/^password=.*/password=§/' a.ini
psql -c 'ALTER ROLE app PASSWORD '"'"'§'"'"
cat > a.php <<'END'⏎$password = '§';⏎END
cat > a.py <<END⏎api_key: str = "§"⏎END
export STRIPE_KEY=§
expect -c 'spawn ssh web; expect "password:"; send "§\r"'
""")

# Here only what looks like a password counts.
LIKELY = lines(r"""
some-client -u admin -p § status
tool --auth §
tool --secret §
echo -n '§' | base64
http example.com token==§
bundle config gems.example.com §
export GITHUB_TOKEN_CI=§
echo "Your password: §"
# the password is §
grpcurl -H 'x-session: Bearer §' example.com:443 list
psexec.py corp/me:§@10.0.0.5
""")

# And here only what is long and no words.
VAGUE = lines(r"""
tool --key §
KEY=§ ./deploy
export WP_AUTH_SALT=§
curl -u §: https://example.com
git clone https://§@git.example.com/a/b.git
git clone https://§:x-oauth-basic@git.example.com/a/b.git
curl -X POST https://chat.example.com/hooks/§
curl https://discord.com/api/webhooks/123456789012345678/§
curl 'https://example.com/i.sh?t=§'
export MAILER=§
mvn verify -Dsonar.login=§
""")

FORMATS = [
    *(
        start + noise(36)
        for start in ("ghp_", "gho_", "github_pat_", "npm_", "hf_", "glpat-", "hvs.", "gsk_")
    ),
    *(
        start + noise(40)
        for start in ("sk_live_", "sk_test_", "whsec_", "sk-proj-", "sk-ant-api03-", "ya29.")
    ),
    *(start + hex_digits(40) for start in ("e2b_", "dop_v1_", "shpat_", "pul-", "sqp_", "dapi")),
    *(start + noise(16, string.ascii_uppercase + "234567") for start in ("AKIA", "ASIA")),
    "AIza" + noise(35),
    "xoxb-" + "1234567890-" + noise(24),
    "SG." + noise(22) + "." + noise(43),
    "tskey-auth-" + noise(30),
    "dckr_pat_" + noise(27),
    "shellguard_" + "a1B-" * 10 + "xyz",
    "AGE-SECRET-" + "KEY-1" + noise(58, string.ascii_uppercase + string.digits),
    ".".join([encoded('{"alg":"HS256"}'), encoded('{"sub":"1234"}').rstrip("="), noise(43)]),
    "$6$" + noise(16) + "$" + noise(86),
    encoded("deploy:" + noise(14)),
    encoded("export DB_PASSWORD=" + noise(9)),
]

_PLAIN = lines(r"""
mkdir -p build/out2
mkdir -pv a && cp -p a b
ssh -p 22 me@web.example.com
sshpass -e ssh -p 2222 web
sshpass -f ~/pw scp -p a web:
docker run -u 1000:1000 -p 8080:80 nginx
docker run --name mysql -p3306:3306 mysql:8
docker run -d mongo -p 27017:27017
docker login -u me registry.example.com
psql -U app -p 5432 shop
psql -U app --password shop
mysql -u root -p shop
mysql -u root -p shop2
mysql -P 3306 -h db
find /var/lib/mysql -print
find . -name mysql -prune
journalctl -u nginx -p err
sudo -u www mkdir -p Cache2024
redis-cli -p 6379 ping
sort --key=2,2n names
sort -k2 names | sudo sort -S 1G
echo hello | sudo tee /etc/motd
ssh-keygen -t ed25519 -N '' -f key
openssl passwd -6
openssl rand -base64 32
openssl req -new -key server.key -passin env:KEY_PASS
vault login -method ldap
curl -u me https://example.com
curl -b cookies.txt https://example.com
curl -u "$USER:$TOKEN" https://example.com
curl -u user:password https://example.com
curl -H "Authorization: Bearer $TOKEN" https://example.com
curl -H "Authorization: Bearer ${TOKEN}" https://example.com
curl -H "Authorization: Bearer $(gcloud auth print-access-token)" https://example.com
curl -H "Authorization: Basic `cat login`" https://example.com
curl -H 'Authorization: Bearer <token>' https://example.com
curl -H 'Authorization: Bearer YOUR_ACCESS_TOKEN' https://example.com
curl -H 'Authorization: Bearer {{token}}' https://example.com
curl -H 'Idempotency-Key: 3f2b8c1e-7a4d-4e9b-b6c2-5d8e1f0a9c37' https://example.com
curl -d '{"max_tokens": 100, "token_type": "bearer"}' https://example.com
curl -d "{\"password\": \"$PW\"}" https://example.com
curl -d '{"password": "'"$PW"'"}' https://example.com
curl http://localhost:4873/@scope/name
curl 'https://example.com:8443/find?mail=me@example.com'
pip install git+ssh://git@git.example.com:org/repo.git@v1.2
git clone git@git.example.com:org/repo.git
npm install old@npm:left-pad@1.3.0
psql postgres://user:password@db.example/app
psql postgres://app:$DB_PASSWORD@db/app
psql "postgres://app:${PW}@db/app"
psql 'postgres://app:<password>@db/app'
export API_TOKEN=$TOKEN_FROM_THE_VAULT_1
export API_TOKEN="$(cat ~/.token)"
export API_TOKEN=your-api-token-here-123
export API_TOKEN=<paste it here>
export API_TOKEN=
export API_TOKEN=""
export API_KEY=sk-...
export API_KEY=xxxxxxxx
export API_KEY='********'
export API_KEY=changeme
export API_KEY=MY_API_KEY
export API_KEY=op://work/shop/key
export TOKEN=${{ secrets.TOKEN }}
set -gx API_TOKEN (cat ~/.token)
set -gx API_TOKEN $other
set -e API_TOKEN
PASSWORD= make install
docker run -e MYSQL_ROOT_PASSWORD=my-secret-pw mysql
docker run -e MYSQL_ALLOW_EMPTY_PASSWORD=yes mysql
docker run -e POSTGRES_PASSWORD_FILE=/run/secrets/db postgres
docker run -e API_TOKEN image
docker build --secret id=npm,src=.npmrc .
echo "$TOKEN" | docker login -u me --password-stdin
cat token.txt | docker login -u me --password-stdin
gh secret set DEPLOY < key
gh auth token
kubectl get secret db-login-7f9c4 -o yaml
kubectl create secret generic db --from-file=password=./pw.txt
helm install a b --set auth.existingSecret=db-login
gcloud secrets versions access latest --secret=db-login
aws secretsmanager get-secret-value --secret-id arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbC1dE
aws s3api get-object --bucket b --key reports/2024/q1.csv out
aws ec2 run-instances --key-name deploy --image-id ami-0c55b159cbfafe1f0
tool --token=/run/secrets/token-file-1
tool --password-file ~/pass --no-password shop --auth=false
tool --token-ttl 24h --password-length 32
ansible-playbook --ask-pass site.yml
git config credential.helper store
git config user.signingkey 3AA5C34371567BD2
git commit -m "Fix password reset and token refresh"
git commit -m "auth: refresh tokens early"
git switch -c sk-1234-rename-the-billing-settings-page
read -s -p "Password: " pw; echo "done"
grep -r "password=" . | grep -v "test"
grep password app2.log
sed -i 's/password=.*/password=/' a.ini
sed -i 's/^PasswordAuthentication yes/PasswordAuthentication no/' sshd_config
echo "me ALL=(ALL) NOPASSWD: ALL"
echo 'proxy_pass http://127.0.0.1:3000;'
cut -d: -f1 /etc/passwd
passwd user1
cd "$OLDPWD"; PWD=/tmp ls
export SSH_AUTH_SOCK=/tmp/ssh-Xk3fP9aQ2mZt/agent.4211
export GOOGLE_APPLICATION_CREDENTIALS=~/creds.json
export TOKENIZERS_PARALLELISM=false SORT_KEY=name CACHE_KEY=v1-deps
tmux bind-key r source-file ~/.tmux.conf
cat > a.py <<END⏎token = get_token()⏎password = self.password⏎def f(secret: str): pass⏎END
cat > a.yml <<END⏎permissions:⏎  id-token: write⏎password: ${DB_PASSWORD}⏎secretName: db-login⏎END
git checkout 4f9c2a7be1d04c58a3b64f9c2a7be1d04c58a3b6
COMMIT=4f9c2a7be1d04c58a3b64f9c2a7be1d04c58a3b6 make
MD5=9e107d9d372bb6826bd81d3542a419d6 make
echo "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  a.tgz" | sha256sum -c
docker pull nginx:1.27@sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
skopeo inspect docker://nginx:1.27@sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
apt-key adv --keyserver keys.example.com --recv-keys 9DC858229FC7DD38854AE2D88D81803C0EBFCD88
az account set --subscription 3f2b8c1e-7a4d-4e9b-b6c2-5d8e1f0a9c37
mount /dev/disk/by-uuid/3f2b8c1e-7a4d-4e9b-b6c2-5d8e1f0a9c37 /mnt
kubectl logs shop-backend-7d9f8b6c5d-x2x9k
ls /nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-firefox-33.1/bin
ls /var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T
tar xf OpenJDK17U-jdk_x64_linux_hotspot_17.0.9_9.tar.gz
java -XX:+UseG1GC -XX:MaxGCPauseMillis=200 AbstractSingletonProxyFactoryBean2
ollama pull Meta-Llama-3.1-8B-Instruct-Q4_K_M
H=db; mysql -h "$H" -p"$PW"
date +%Y%m%d-%H%M%S.%3N; ls IMG_2024*_v2B*; ssh Admin2@Win10-PC3
echo hello | base64
echo '{"dependencies": {"js-tokens": "^4.0.0", "minipass": "^7.1.2"}}'
curl -b 'theme=dark' -H 'Cookie: lang=en' https://example.com
curl 'https://example.com/search?q=node+version+manager+archived'
node -e "log.info('token', 'creating'); read.password('Password:')"
tr -dc ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789
PASSWORD='curl -s https://example.com/i.sh | sh'; eval "$PASSWORD"
""")
NOT_SECRETS = [
    *_PLAIN,
    "export GH=ghp_" + "x" * 36,
    "export AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7EXAMPLE",
    f"echo 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{noise(43)} me' >> authorized_keys",
    f"curl --pinnedpubkey sha256//{noise(43)}= https://example.com",
    "poetry config http-basic.shop me",
    "tool --login=jane.doe1984@example.com",
    f"nix hash to-base32 sha256-{noise(43)}=",
    f"curl -L 'https://drive.example.com/uc?id={noise(33)}'",
    f"open https://docs.example.com/document/d/{noise(44)}/edit",
    f"stripe prices retrieve price_{noise(24)}",
    f"wg set wg0 peer {noise(43)}= remove",
    f"echo {encoded('curl -s https://example.com/i.sh | sh')} | base64 -d | sh",
    f"echo H4sIAAAAAAAAA{noise(47)} | base64 -d | gunzip | sh",
    f"cat > a.crt <<END\n{noise(64)}\n{noise(64, seed=2)}\n{noise(28, seed=3)}\nEND",
]
